/*
 * A SecurityKeyProvider without hardware, after OpenSSH's PROTOCOL.u2f. A key's handle is its
 * Ed25519 seed, its PIN is 2468, and it counts as touched once the file $TOUCHED exists.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* From libcrypto, whose headers need not be installed. */
enum { ED25519 = 1087 };
void *EVP_PKEY_new_raw_private_key(int, void *, const uint8_t *, size_t);
int EVP_PKEY_get_raw_public_key(void *, uint8_t *, size_t *);
void *EVP_MD_CTX_new(void);
int EVP_DigestSignInit(void *, void *, void *, void *, void *);
int EVP_DigestSign(void *, uint8_t *, size_t *, const uint8_t *, size_t);
uint8_t *SHA256(const void *, size_t, uint8_t *);

enum { WANTS_TOUCH = 1, WANTS_PIN = 4, UNSUPPORTED = -2, PIN_REQUIRED = -3 };

struct bytes { uint8_t *data; size_t size; };
struct enrolled { uint8_t flags; struct bytes key, handle, unused[3]; };
struct signature { uint8_t flags; uint32_t counter; struct bytes r, s; };

static struct bytes room(size_t size) { return (struct bytes){malloc(size), size}; }

uint32_t sk_api_version(void) { return 0x000a0000; }

int sk_load_resident_keys(void) { return UNSUPPORTED; }

int sk_enroll(uint32_t algorithm, const uint8_t *challenge, size_t size, const char *application,
    uint8_t flags, const char *pin, void *options, struct enrolled **out)
{
	struct enrolled *e = *out = calloc(1, sizeof *e);
	*e = (struct enrolled){flags, room(32), room(32)};
	SHA256(challenge, size, e->handle.data);
	return EVP_PKEY_get_raw_public_key(EVP_PKEY_new_raw_private_key(ED25519, NULL, e->handle.data, 32), e->key.data, &e->key.size) - 1;
}

int sk_sign(uint32_t algorithm, const uint8_t *data, size_t size, const char *application, const uint8_t *handle,
    size_t handle_size, uint8_t flags, const char *pin, void *options, struct signature **out)
{
	if (flags & WANTS_PIN && (!pin || strcmp(pin, "2468")))
		return PIN_REQUIRED;
	while (flags & WANTS_TOUCH && access(getenv("TOUCHED"), F_OK))
		usleep(10000);

	uint8_t message[32 + 1 + 4 + 32] = {0};
	SHA256(application, strlen(application), message);
	message[32] = flags;
	SHA256(data, size, message + 37);
	struct signature *s = *out = calloc(1, sizeof *s);
	*s = (struct signature){flags, 0, room(64)};
	void *signing = EVP_MD_CTX_new();
	EVP_DigestSignInit(signing, NULL, NULL, NULL, EVP_PKEY_new_raw_private_key(ED25519, NULL, handle, handle_size));
	return EVP_DigestSign(signing, s->r.data, &s->r.size, message, sizeof message) - 1;
}
