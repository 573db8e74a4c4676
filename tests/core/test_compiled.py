import os
import subprocess
import sys

CODE = """
from threadpoolctl import threadpool_info
from driftopt.core.compiled import one_blas_thread
with one_blas_thread():
    import scipy.linalg
    print(max(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"))
"""


def test_the_first_fit_of_a_process_has_one_thread_too():
    """Threads round differently, so a resumed run would part from an unbroken one."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", CODE], env=environment).strip() == b"1"
