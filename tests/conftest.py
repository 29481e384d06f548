import os

# The tests are many small operations, which gain nothing from threads and suffer on a busy machine.
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy's and scipy's, which read it on loading

import torch

torch.set_num_threads(1)
