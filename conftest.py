import os

# PyTorch's threads spin while they wait, which is very slow beside any other work.
os.environ.setdefault("OMP_NUM_THREADS", "1")
