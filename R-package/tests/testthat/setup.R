# What a test leaves to the garbage collector is collected before the next, so that none depends on
# when that runs.
set_state_inspector(function() {
  if (any(held() > 0)) gc()
  NULL
})
