package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

const agentPatience = 5 * time.Second

type agentKey struct {
	public  ssh.PublicKey
	comment string
}

func listAgent(path string) ([]agentKey, error) {
	socket, err := net.DialTimeout("unix", path, agentPatience)
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	if err := socket.SetDeadline(time.Now().Add(agentPatience)); err != nil {
		return nil, err
	}
	listed, err := agent.NewClient(socket).List()
	var keys []agentKey
	for _, key := range listed {
		if public, err := ssh.ParsePublicKey(key.Blob); err == nil {
			keys = append(keys, agentKey{public, key.Comment})
		}
	}
	return keys, err
}

// agentSigner is good until ctx ends.
func agentSigner(ctx context.Context, path string, key ssh.PublicKey) (ssh.Signer, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, fmt.Errorf("the agent is gone: %w", reason(err))
	}
	context.AfterFunc(ctx, func() { socket.Close() })
	signers, err := agent.NewClient(socket).Signers()
	for _, signer := range signers {
		if sameKey(signer.PublicKey(), key) {
			return signer, nil
		}
	}
	return nil, cmp.Or(err, errors.New("the agent no longer has it"))
}
