-- Removes a worker that stops. Its counters stay, or a late call of its own would look like a loss of data.
dismiss(worker)
save_hosts()
return {clock}
