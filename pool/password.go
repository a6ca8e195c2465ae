package pool

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/pinhop/pinhop/internal/fault"
)

// passwords answers a server's questions during one login, with the route's password or a person's.
type passwords struct {
	*handshake
	// spent is set once the route's password was sent. A second try would only count towards a lockout.
	spent bool
	// sent is set once any answer has gone to the server.
	sent bool
	// nobody is set once a question found no one to answer it.
	nobody bool
	// mute is set while keyboard-interactive has been tried and the server has asked nothing, as sshd does
	// without PAM. Further tries would only use up MaxAuthTries.
	mute bool
}

// accepted takes note that the server has accepted a method, and wants another.
func (p *passwords) accepted(method string) {
	p.spent = p.spent && method == "publickey" // else it was right, and may be asked for again
	p.mute = false
}

func (p *passwords) attempts(method string) []attempt {
	login := p.hop.Login
	tries, label := typingTries, method+", typed"
	if login.Password != "" {
		tries, label = 1, method+", with the password from "+p.hop.From["password"]
	} else if !login.AskPassword {
		return nil
	}
	all := make([]attempt, tries)
	for i := range all {
		all[i] = attempt{method: method, label: label, start: func() (ssh.AuthMethod, error) { return p.start(method) }}
	}
	return all
}

func (p *passwords) start(method string) (ssh.AuthMethod, error) {
	switch {
	case p.nobody, p.spent && method == "password", p.mute && method == "keyboard-interactive":
		return nil, errPointless
	case p.conn.guarded:
		p.nobody = true
		return nil, p.withheld()
	case method == "password":
		password, err := p.answer("password: ", true, true)
		return ssh.Password(password), err
	}
	p.mute = true
	return ssh.KeyboardInteractive(func(_, instruction string, questions []string, echo []bool) ([]string, error) {
		p.mute = false
		answers := make([]string, len(questions))
		for i, question := range questions {
			var err error
			if answers[i], err = p.answer(strings.TrimLeft(instruction+" "+question, " "), !echo[i], p.meansPassword(question)); err != nil {
				p.note("the server asked %q: %v", question, err)
				return nil, err
			}
		}
		return answers, nil
	}), nil
}

// meansPassword is sshpass's rule and default, which Ansible's users have written their settings for.
func (p *passwords) meansPassword(question string) bool {
	return strings.Contains(question, cmp.Or(p.hop.Login.PasswordPrompt, "assword"))
}

func (p *passwords) withheld() error {
	return fmt.Errorf("not sent, since the host's key differs from the one at %s", p.conn.known.pos)
}

func (p *passwords) answer(question string, secret, isPassword bool) (string, error) {
	if password := p.hop.Login.Password; password != "" && isPassword {
		if p.spent {
			return "", errors.New("the password was sent once already")
		}
		p.spent, p.sent = true, true
		return string(password), nil
	}
	answer, err := p.ask(fmt.Sprintf("(%s@%s) %s", p.hop.User, p.hop.Name, fault.Printable(question)), secret)
	if p.nobody = err != nil; !p.nobody {
		p.sent, p.conn.attended, p.conn.typed = true, true, p.hop.Login.Password == ""
	}
	return answer, err
}
