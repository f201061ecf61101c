package frame

// EnvLimits is an entry of [Call].Env that holds the output of [LimitsScript].
// The sidecar gives what it runs that umask and those limits, and not the variable.
const EnvLimits = "BEDSIT_LIMITS"

// LimitsScript has /bin/sh print its umask, and then a line for the soft and
// one for the hard value of each limit. A client asks a shell because that gets
// what its other children get: Go and Node change their own limit on open files.
const LimitsScript = `umask; for o in c d f l m n p s t u v; do printf '%s ' $o; ulimit -S -$o || echo; printf '%s ' $o; ulimit -H -$o || echo; done 2>/dev/null`
