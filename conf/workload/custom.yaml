# Your own: workload.factory=file.py:name returns an lrsweep.Task, given workload.args
name: custom
