package botauth

import (
	"testing"
	"time"
)

// The key is RFC 9421's public test key, and the message is a test vector of Web Bot Auth.
func TestTheVectorIsReproduced(t *testing.T) {
	key, err := ParseKey([]byte(`{"kty":"OKP","crv":"Ed25519",
		"d":"n4Ni-HpISpVObnQMW0wOhCKROaIKqKtW_2ZYb2p9KcU","x":"JrQLj5P_89iXES9-vFgrIy29clF9CC_oPPsw3c5D0bs"}`))
	if err != nil {
		t.Fatal(err)
	}
	s, err := New(key, "https://signature-agent.test")
	if err != nil {
		t.Fatal(err)
	}
	const nonce = "e8N7S2MFd/qrd6T2R3tdfAuuANngKI7LFtKYI/vowzk4lAZYadIX6wW25MwG7DCT9RUKAJ0qVkU0mEeLElW1qg=="
	input, signature := s.key.sign(message{
		covered: []component{{`"@authority"`, "example.com"}, s.agent},
		created: time.Unix(1735689600, 0), expires: time.Unix(1735693200, 0), nonce: nonce, tag: requestTag,
	})
	if want := `("@authority" "signature-agent");created=1735689600;keyid="poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U";` +
		`alg="ed25519";expires=1735693200;nonce="` + nonce + `";tag="web-bot-auth"`; input != want {
		t.Errorf("the input is\n%s, want\n%s", input, want)
	}
	if want := ":jdq0SqOwHdyHr9+r5jw3iYZH6aNGKijYp/EstF4RQTQdi5N5YYKrD+mCT1HA1nZDsi6nJKuHxUi/5Syp3rLWBA==:"; signature != want {
		t.Errorf("the signature is %s, want %s", signature, want)
	}
}
