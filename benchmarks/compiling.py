"""The processor time that Numba takes, on a first run, for the kernels of every tracking method."""

import os
import tempfile
import time

with tempfile.TemporaryDirectory() as cache:
    os.environ["NUMBA_CACHE_DIR"] = cache
    from numba.core import event

    import driftopt

    seconds = {}

    class Timer(event.Listener):
        depth = 0  # a kernel's time includes that of the functions that it calls

        def on_start(self, started):
            self.start = self.start if self.depth else time.process_time()
            self.depth += 1

        def on_end(self, ended):
            self.depth -= 1
            if not self.depth:
                kernel = ended.data["dispatcher"].py_func
                name = f"{kernel.__module__}.{kernel.__name__}"
                seconds[name] = seconds.get(name, 0) + time.process_time() - self.start

    event.register("numba:compile", Timer())
    for method, make in driftopt.tracking.METHODS.items():
        for problem in ("F1",) if make().one_objective else ("DF1", "DF10"):
            driftopt.track(problem, method, 1, 30, changes=2, first=900, length=400)
        if method == "auto":
            driftopt.track("reactor", method, 1, changes=1)
            driftopt.track("F1", method, 1, 30, changes=2, first=900, length=400)  # one objective
            print(f"auto alone: {sum(seconds.values()):.1f} s")

for name, each in sorted(seconds.items(), key=lambda item: -item[1]):
    print(f"{each:5.1f} s  {name}")
print(f"All {len(seconds)} kernels: {sum(seconds.values()):.1f} s (target: at most 20 s)")
