// `/break` makes the host look like a later version, which has changed what the extension reads.
export default function changed(pi) {
  pi.registerCommand("break", {
    description: "Change things",
    handler(_args, ctx) {
      if (pi.pi) pi.pi.settings.override("tools.approvalMode", "novel");
      else ctx.sessionManager.getLeafEntry = undefined;
    },
  });
}
