"""Every timing in turn, on an idle machine: python benchmarks/timings.py [DATA_FOLDER]"""

import subprocess
import sys
from pathlib import Path

DATA = sys.argv[1:2]
SCRIPTS = [
    ["compiling.py"],
    ["start_up.py"],
    ["tracking_speed.py"],
    ["track.py"],
    ["live_commands.py"],
    ["advisor_speed.py", *DATA],
    ["advise_files.py", *DATA],
    ["features.py"],
    ["study_workers.py"],
    ["study_report.py"],
    ["reproductions.py"],
]

for script, *arguments in SCRIPTS:
    print(f"\n{script}", flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
