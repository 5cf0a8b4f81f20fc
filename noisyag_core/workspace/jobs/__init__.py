"""Work that outlives its caller: job folders, their queues and the processes that run them."""
