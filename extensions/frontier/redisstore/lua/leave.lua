-- Removes a worker that stops.
dismiss(worker)
save_hosts()
return {clock}
