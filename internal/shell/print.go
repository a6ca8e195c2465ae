package shell

import "cmp"

// Print returns commands, each ended by a semicolon, that print exactly these bytes.
func Print(data []byte) string {
	const perCommand = 16 << 10 // printf is no builtin in some shells, and its argument then has a limit
	var text []byte
	for start := 0; start < len(data); start += perCommand {
		text = append(text, "printf '"...)
		for i, c := range data[start:min(start+perCommand, len(data))] {
			if c >= ' ' && c <= '~' && c != '\'' && c != '\\' && c != '%' && (c != '-' || i > 0) {
				text = append(text, c)
			} else {
				text = append(text, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
			}
		}
		text = append(text, "'; "...)
	}
	return cmp.Or(string(text), ":; ")
}
