"""Running procedures: the interpreter, toolchains and emulators, and calls from Python."""
