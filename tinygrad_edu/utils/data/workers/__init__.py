"""What `num_workers` means. A first reading can skip it.

Each `Worker` loads batches from its own copy of the data set, with its own random generators. Where forking is
safe it runs in a process of its own (`forked.py`), and elsewhere in this one (`copied.py`). The batches are the
same either way, and `crew.py` collects them in order.
"""
