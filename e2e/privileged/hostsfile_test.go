package privileged_test

import (
	"testing"

	"github.com/pinhop/pinhop/internal/testbed"
)

func TestHostsAreWrittenToABindMountAndNotLostOnAFullDisk(t *testing.T) {
	t.Parallel()
	b := testbed.WithPinhop(t)
	b.Write("mounted", "")
	b.Run("sh", "-ec", `mkdir small; mount -t tmpfs -o size=4k tmpfs small
		echo 127.0.0.1 localhost > small/file; mount --bind small/file mounted`).Succeeds()
	t.Cleanup(func() { b.Run("umount", "mounted", "small").Succeeds() })

	b.Write("hosts", "db ansible_host=10.0.0.8")
	b.Run("pinhop", "hosts", "-i", "hosts", "--write", "mounted").Succeeds()
	b.Write("hosts", "web[1:999] ansible_host=10.0.0.7")
	b.Run("pinhop", "hosts", "-i", "hosts", "--write", "mounted").Fails("no space left")
	if got := b.Read("small/file"); got != "127.0.0.1 localhost\n# BEGIN pinhop hosts\n10.0.0.8 db\n# END pinhop hosts\n" {
		t.Errorf("the file holds %q", got)
	}
}
