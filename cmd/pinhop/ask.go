package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/pinhop/pinhop/internal/prompt"
)

// askCommand lets the Python in wrap put a question as every other client does.
func askCommand() *cobra.Command {
	var secret bool
	var terminal int
	cmd := &cobra.Command{
		Use: "ask", Example: "  pinhop ask --secret < question", Hidden: true, Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			caller, callerErr := self()
			question, err := io.ReadAll(os.Stdin)
			if err := errors.Join(callerErr, err); err != nil {
				return err
			}
			person := prompt.Person{Caller: caller}
			if terminal >= 0 {
				person.Terminal = os.NewFile(uintptr(terminal), "terminal")
			}
			answer, err := person.Ask(cmd.Context(), string(question), secret)
			fmt.Print(answer)
			return err
		},
	}
	cmd.Flags().BoolVar(&secret, "secret", false, "do not echo the answer")
	cmd.Flags().IntVar(&terminal, "terminal", -1, "the descriptor of the terminal")
	return cmd
}
