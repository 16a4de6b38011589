"""From checked data and keywords to fitted models: joins `_input` and `_solvers`."""
