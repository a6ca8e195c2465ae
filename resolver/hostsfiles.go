package resolver

import (
	"os"
	"slices"
	"strings"

	"github.com/pinhop/pinhop/config"
	"github.com/pinhop/pinhop/internal/fault"
	"github.com/pinhop/pinhop/internal/hostsfile"
	"github.com/pinhop/pinhop/internal/stamp"
	"github.com/pinhop/pinhop/internal/textfile"
	"github.com/pinhop/pinhop/internal/value"
)

// hostsFile indexes the lines of a file in the format of /etc/hosts by each name and address on them.
type hostsFile map[string][]*hostsLine

type hostsLine struct {
	address string
	names   []string
	pos     value.Pos
}

// fromHostsFiles returns the addresses that the first file to have a canonical name gives it.
func (j *job) fromHostsFiles(name string, withSystem bool) (addresses []string, from string, err error) {
	files, err := j.openHostsFiles(withSystem)
	if err != nil {
		return nil, "", err
	}
	for _, file := range files {
		for _, spelling := range j.underDomains(name) {
			if lines := file[spelling]; len(lines) > 0 {
				for _, line := range lines {
					addresses = appendNew(addresses, line.address)
				}
				addresses = j.preferred(addresses)
				first := slices.IndexFunc(lines, func(line *hostsLine) bool { return line.address == addresses[0] })
				return addresses, lines[first].pos.String(), nil
			}
		}
	}
	return nil, "", nil
}

// hostsLinesWith returns the lines that have a canonical name or address. A name is taken from the
// first file that has it, since that is the one that would answer.
func (j *job) hostsLinesWith(name string) ([]*hostsLine, error) {
	files, err := j.openHostsFiles(true)
	var lines []*hostsLine
	for _, file := range files {
		if lines = append(lines, file[name]...); len(lines) > 0 && !isIP(name) {
			break
		}
	}
	return lines, err
}

func (j *job) openHostsFiles(withSystem bool) ([]hostsFile, error) {
	names := j.cfg.HostsFiles
	system := j.cfg.Caller.EtcFile("hosts")
	if _, err := os.Stat(system); withSystem && err == nil {
		names = append(slices.Clone(names), config.File{Path: system, Name: system})
	}
	files := make([]hostsFile, len(names))
	for i, f := range names {
		var err error
		files[i], err = j.hostsFiles.Get(f.Path+"\x00"+f.Name, func(read *stamp.Set) (hostsFile, error) {
			read.Add(f.Path)
			return readHostsFile(f, f.Path != system)
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// readHostsFile refuses a bad line if strict, since passing over it would send its name to DNS.
// The system's file is read as leniently as the system reads it.
func readHostsFile(f config.File, strict bool) (hostsFile, error) {
	text, err := textfile.Read(f.Path, f.Name)
	if err != nil {
		return nil, err
	}
	file, pos := hostsFile{}, value.Pos{File: f.Name}
	ours := false
	for raw := range strings.SplitSeq(text, "\n") {
		pos.Line++
		// What `pinhop hosts` wrote to the system's file must not stand in for DNS from then on.
		if ours = !strict && (raw == hostsfile.Begin || ours && raw != hostsfile.End); ours {
			continue
		}
		raw, _, _ = strings.Cut(raw, "#")
		fields := strings.Fields(raw)
		if len(fields) == 0 {
			continue
		}
		if len(fields) < 2 || !isIP(fields[0]) {
			if strict {
				return nil, fault.At(pos, "expected an IP address and then names, not %q", strings.Join(fields, " ")).
					WithHint("write lines such as `10.0.0.8 db db.corp.example`")
			}
			continue
		}
		line := &hostsLine{address: canonical(fields[0]), pos: pos}
		file[line.address] = append(file[line.address], line)
		for _, name := range fields[1:] {
			name = canonical(name)
			line.names, file[name] = append(line.names, name), append(file[name], line)
		}
	}
	return file, nil
}
