// Package manpage writes the help of a tree of commands as manual pages. It imports nothing else from pinhop.
package manpage

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Write puts a page for cmd, and one for each command below it, in a folder. Source and date go in their footers.
func Write(dir string, cmd *cobra.Command, source, date string) error {
	for _, child := range cmd.Commands() {
		if !child.IsAvailableCommand() {
			continue
		} else if err := Write(dir, child, source, date); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, name(cmd)+".1"), []byte(page(cmd, source, date)), 0o644)
}

func name(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

// escape keeps text from being read as roff, and its quotes and hyphens fit to be copied to a shell.
func escape(text string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "\n", "\n\\&").Replace(text)
}

func page(cmd *cobra.Command, source, date string) string {
	var out strings.Builder
	fmt.Fprintf(&out, ".TH %s 1 %q %q\n.nh\n.ad l\n", strings.ToUpper(name(cmd)), date, source)
	fmt.Fprintf(&out, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n.SH DESCRIPTION\n", name(cmd), escape(cmd.Short), escape(cmd.UseLine()))
	for paragraph := range strings.SplitSeq(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")), "\n\n") {
		if strings.Contains("\n"+paragraph, "\n  ") {
			fmt.Fprintf(&out, ".PP\n.nf\n%s\n.fi\n", escape(paragraph))
		} else {
			fmt.Fprintf(&out, ".PP\n%s\n", escape(paragraph))
		}
	}
	if cmd.HasAvailableSubCommands() {
		out.WriteString(".SH COMMANDS\n")
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			fmt.Fprintf(&out, ".TP\n.BR %s (1)\n%s\n", escape(name(child)), escape(child.Short))
		}
	}
	out.WriteString(".SH OPTIONS\n")
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { option(&out, f) })
	cmd.InheritedFlags().VisitAll(func(f *pflag.Flag) { option(&out, f) })
	fmt.Fprintf(&out, ".SH EXAMPLES\n.nf\n%s\n.fi\n", escape(cmd.Example))
	if cmd.HasParent() {
		fmt.Fprintf(&out, ".SH SEE ALSO\n.BR %s (1)\n", escape(name(cmd.Parent())))
	}
	return out.String()
}

func option(out *strings.Builder, f *pflag.Flag) {
	if f.Hidden {
		return
	}
	spellings := "--" + f.Name
	if f.Shorthand != "" {
		spellings = "-" + f.Shorthand + ", " + spellings
	}
	argument, usage := pflag.UnquoteUsage(f)
	if f.NoOptDefVal != "" {
		argument = ""
	}
	fmt.Fprintf(out, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", escape(spellings), escape(argument), escape(usage))
}
