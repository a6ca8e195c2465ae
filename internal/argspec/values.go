package argspec

import "github.com/pinhop/pinhop/internal/value"

// Values are arguments that have been checked. One that is null or was not given reads as zero.
type Values struct{ *value.Map }

// Has reports whether an argument has a value.
func (v Values) Has(name string) bool { return !absent(v.Map, name) }

// Text returns an argument as text.
func (v Values) Text(name string) string {
	if !v.Has(name) {
		return ""
	}
	return value.Str(v.Value(name))
}

// Flag returns a Bool.
func (v Values) Flag(name string) bool { return v.Value(name) == true }

// Int returns an Int.
func (v Values) Int(name string) int {
	n, _ := v.Value(name).(int64)
	return int(n)
}

// Texts returns a List's elements as text.
func (v Values) Texts(name string) []string {
	items, _ := value.Items(v.Value(name))
	return value.Strs(items)
}
