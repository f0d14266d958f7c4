"""Languages with a typed row and a compiler. `source` writes them all, and `harness` runs them all."""

from . import c, csharp, go, java

TARGETS = [java.TARGET, c.TARGET, go.TARGET, csharp.TARGET]
