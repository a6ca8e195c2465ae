package jinja

// spend counts work against the limit for one rendering.
func (r *run) spend(steps int) {
	if r.steps += steps; r.steps > maxSteps {
		r.exceed("the template does too much work: past %d turns of loops, or as much of another kind", maxSteps/loopCost)
	}
}

// roomFor refuses text of n times size bytes, if that is too long, before it is made.
func (r *run) roomFor(n, size int) {
	if size > 0 && n > maxText/size {
		r.exceed("the template makes text of more than %d MiB", maxText>>20)
	}
	r.spend(max(0, n*size) / 32)
}

// roomForItems does the same for a list.
func (r *run) roomForItems(n, size int) {
	if size > 0 && n > maxItems/size {
		r.exceed("the template makes a list of more than %d items", maxItems)
	}
	r.spend(max(0, n*size))
}

// nested runs do one level deeper.
func (r *run) nested(do func()) {
	at := r.at
	if r.depth++; r.depth > maxDepth {
		r.exceed("variables, macros and includes are nested more than %d deep", maxDepth)
	}
	r.spend(loopCost)
	do()
	r.at, r.depth = at, r.depth-1
}

// exceed raises a failure for going past a limit.
func (r *run) exceed(format string, args ...any) {
	f := r.at.failure(format, args...)
	f.final = true
	panic(f)
}
