package pool

// acknowledge does nothing, since macOS has no TCP_QUICKACK.
func acknowledge(uintptr) {}
