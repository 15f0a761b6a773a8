"""The one Lightning loop: `batches` feed the `module`, which `trainer` runs."""

import threading

# A fit holds it while it changes what all threads share: torch's random generator and default
# dtype, the warnings filters and Lightning's log levels. It is reentrant so that a callback can
# fit another model.
GLOBAL_STATE_LOCK = threading.RLock()
