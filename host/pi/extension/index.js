// bedsit's extension for pi and omp. A Host (Pi or Omp) turns events into calls of a Resident, which
// decides when the model gets mail, and drives the host through a PiSession.
// `go generate` bundles it all into one file.

/** @import { Api } from "./types.js" */

import { safely } from "../../internal/jsclient/util.js";
import { Omp } from "./omp.js";
import { Pi } from "./pi.js";

/** @param {Api} api */
export default function bedsit(api) {
  void safely(() => (api.pi ? new Omp(api, api.pi.settings) : new Pi(api)));
}
