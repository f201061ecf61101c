/** @import { Api } from "./types.js" */

import { safely } from "./common.js";
import { Omp } from "./omp.js";
import { Pi } from "./pi.js";

/** @param {Api} api */
export default function bedsit(api) {
  void safely(() => (api.pi ? new Omp(api, api.pi.settings) : new Pi(api)));
}
