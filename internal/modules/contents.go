package modules

// maxGathered is the most that a module reads of several files at once, since it holds them in memory.
const maxGathered = 32 << 20

// splitContents cuts up what cat printed of files. It declines if they do not have the sizes that they had.
func splitContents(printed string, files []*node) ([]string, error) {
	texts := make([]string, 0, len(files))
	for _, n := range files {
		if n.size < 0 || n.size > int64(len(printed)) {
			break
		}
		texts, printed = append(texts, printed[:n.size]), printed[n.size:]
	}
	if len(texts) < len(files) || printed != "" {
		return nil, declinef("files that are unreadable, changing, or larger than %d MiB together", maxGathered>>20)
	}
	return texts, nil
}
