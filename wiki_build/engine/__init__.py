"""An incremental build engine, in which what a rule reads is what it depends on."""
