"""Runs test files with unittest, and writes the report which the lane reads. See report/events.go."""

import importlib
import importlib.util
import json
import os
import re
import sys
import traceback
import unittest

HERE = os.path.dirname(__file__)


def load(file):
    """Imports a file as a module of its package, or else by its path, since two folders may use one name."""
    folder, name = os.path.split(file[: -len(".py")])
    while os.path.exists(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = package + "." + name
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if "." in name:
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(name, file)
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def name_of(test):
    return "::".join(test.id().split(".")[-2:])


def run(file, only, pattern):
    """Returns the events of one file's tests."""
    try:
        tests = list(flatten(unittest.defaultTestLoader.loadTestsFromModule(load(file))))
    except unittest.SkipTest:
        return [{"file": file, "status": "skipped"}]
    except (Exception, SystemExit):
        return [{"file": file, "error": "Cannot be imported", "message": traceback.format_exc()[-8000:]}]
    tests = [test for test in tests if (not only or (name_of(test) + "::").startswith(only + "::")) and re.search(pattern, name_of(test))]
    events = {}

    class Result(unittest.TextTestResult):
        def startTest(self, test):
            super().startTest(test)
            events.setdefault(test.id(), {"file": file, "name": name_of(test), "status": "passed"})

    result = unittest.TextTestRunner(buffer=True, resultclass=Result).run(unittest.TestSuite(tests))
    for test, _ in result.skipped + result.expectedFailures:
        events[test.id()] = {"file": file, "name": name_of(test), "status": "skipped"}
    unexpected = [(test, "It was expected to fail, and passed.") for test in result.unexpectedSuccesses]
    for test, text in result.errors + result.failures + unexpected:
        test = getattr(test, "test_case", test)  # a subtest counts with its test
        message, output = (re.split(r"\nStd(?:out|err):\n", text, maxsplit=1) + [""])[:2]
        event = events.setdefault(test.id(), {"file": file, "error": "Failed outside its tests"})
        event.update(status="failed", message=message[-8000:], output=output[-8000:])
    return list(events.values())


def main():
    with open(os.path.join(HERE, "choice.json"), encoding="utf-8") as text:
        choice = json.load(text)
    top, events = os.getcwd(), []
    for target in choice["targets"]:
        file, _, only = target.partition("::")
        events += run(os.path.normpath(os.path.join(top, file)), only, choice["pattern"])
    with open(os.path.join(HERE, "events.jsonl"), "w", encoding="utf-8") as report:
        report.writelines(json.dumps(event) + "\n" for event in events + [{"end": True}])


if __name__ == "__main__":
    main()
