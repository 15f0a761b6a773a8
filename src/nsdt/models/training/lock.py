"""The lock that a fit holds while it changes state that all threads share."""

import threading

# Guards torch's random generator and default dtype, the warnings filters and Lightning's log
# levels. It is reentrant so that a callback can fit another model.
GLOBAL_STATE_LOCK = threading.RLock()
