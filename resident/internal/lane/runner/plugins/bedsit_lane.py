"""A pytest plugin that writes the report which the lane reads. See report/events.go.

PYTEST_DONT_REWRITE: it has no assertions.
"""

import json
import os
import re

import pytest

HERE = os.path.dirname(__file__)
with open(os.path.join(HERE, "choice.json"), encoding="utf-8") as choice:
    CHOICE = json.load(choice)


def clip(text):
    return text if len(text) <= 8000 else text[:4000] + "\n[...]\n" + text[-4000:]


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.option.xmlpath = None  # the project's own reports would be written into the tree
    cov = config.pluginmanager.getplugin("_cov")
    if cov:
        cov.options.cov_report.clear()
        cov.options.cov_report["term"] = None
        if CHOICE["partial"]:
            cov.options.cov_fail_under = 0
    if not hasattr(config, "workerinput"):  # xdist's workers report to their controller
        config.pluginmanager.register(Reporter(config, cov))


def pytest_collection_modifyitems(items):
    if CHOICE["pattern"]:
        pattern = re.compile(CHOICE["pattern"])
        items[:] = [item for item in items if pattern.search(item.name) or pattern.search(item.nodeid)]


class Reporter:
    def __init__(self, config, cov):
        self.root, self.cov = str(config.rootdir), cov
        self.tests, self.others = {}, []  # a test that is tried again has one entry

    def event(self, report):
        file, _, name = report.nodeid.partition("::")
        return {"file": os.path.join(self.root, file), "name": name}

    def pytest_collectreport(self, report):
        if report.failed:
            self.others.append(dict(self.event(report), error="Cannot be collected", message=clip(report.longreprtext)))
        elif report.skipped:
            self.others.append(dict(self.event(report), status="skipped"))

    def pytest_runtest_logreport(self, report):
        test = self.tests.setdefault(report.nodeid, self.event(report))
        if report.outcome == "rerun":
            test["retried"] = True
        elif report.failed:
            output = "".join(text for _, text in report.sections)
            message = (test.get("message", "") + "\n" + report.longreprtext).strip()
            test.update(status="failed", message=clip(message), output=clip(output))
        elif test.get("status") != "failed" and (report.skipped or report.when == "call"):
            test["status"] = report.outcome

    def pytest_keyboard_interrupt(self):
        if not any("error" in event for event in self.others) and not any(test.get("status") == "failed" for test in self.tests.values()):
            self.others.append({"error": "pytest was stopped before its last test."})

    def coverage(self):
        total = getattr(self.cov, "cov_total", None)
        if total is None or CHOICE["partial"]:
            return []
        least = self.cov.options.cov_fail_under or 0
        missed = ["Coverage of %.2f%% does not meet the threshold of %g%%" % (total, least)] if total < least else []
        return [{"coverage": {"lines": total, "missed": missed}}]

    def pytest_unconfigure(self):
        events = [test for test in self.tests.values() if "status" in test] + self.others + self.coverage() + [{"end": True}]
        with open(os.path.join(HERE, "events.jsonl"), "w", encoding="utf-8") as report:
            report.writelines(json.dumps(event) + "\n" for event in events)
