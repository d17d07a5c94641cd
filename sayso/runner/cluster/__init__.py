"""Spreading a run over dask workers.

The client keeps the store, the journal, the limits, the budget and the keys. A worker plays trials
and runs local models, and asks the client for every reply. So losing a worker loses no reply.
"""
