package fault

import "strings"

// Nearest returns the choice that word is most likely a misspelling of, or "" if none is close.
func Nearest(word string, choices []string) string {
	best, bestDistance := "", len(word)/3+2
	for _, choice := range choices {
		if d := distance(strings.ToLower(word), strings.ToLower(choice)); d < bestDistance {
			best, bestDistance = choice, d
		}
	}
	return best
}

// DidYouMean hints at the nearest of choices to word. If none is close, the hint stays as it is.
func (e *Error) DidYouMean(word string, choices []string) *Error {
	if nearest := Nearest(word, choices); nearest != "" {
		return e.WithHint("did you mean %q?", nearest)
	}
	return e
}

// Suggest hints at the nearest of choices to word, or lists them all.
func (e *Error) Suggest(word string, choices []string) *Error {
	return e.WithHint("the choices are %s", strings.Join(choices, ", ")).DidYouMean(word, choices)
}

// distance is the Levenshtein distance, in bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// Slips counts the slips of the hand between two words: as distance, but two neighbours that have changed places are one.
func Slips(a, b string) int {
	fewest := distance(a, b)
	for i := 1; i < len(a) && fewest > 1 && fewest < 5; i++ {
		fewest = min(fewest, 1+distance(a[:i-1]+a[i:i+1]+a[i-1:i]+a[i+1:], b))
	}
	return fewest
}
