package main

import (
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/collycrawl/collycrawl/extensions/botauth"
)

// maxKeyFile is hundreds of times the size of a key.
const maxKeyFile = 64 << 10

// signFlags are the flags of signed requests.
type signFlags struct {
	keys        []string
	agent, form string
}

func (f *signFlags) add(cmd *cobra.Command) {
	s := cmd.Flags()
	s.StringArrayVar(&f.keys, "sign-key", nil, "sign https requests with the Ed25519 key in `FILE`; any further ones are only listed by --listen")
	s.StringVar(&f.agent, "sign-agent", "", "https `URL` of the site that serves your public keys")
	s.StringVar(&f.form, "sign-form", "cloudflare", "`FORM` of the signatures: cloudflare or ietf")
	_ = cmd.MarkFlagFilename("sign-key")
	complete(cmd, "sign-form", "cloudflare", "ietf")
}

// load returns what signs a request and what serves the public keys. Both are nil without --sign-key.
func (f *signFlags) load() (sign func(*http.Request) error, directory http.Handler, err error) {
	opts, known := map[string][]botauth.Option{"cloudflare": nil, "ietf": {botauth.WithIETFForm()}}[f.form]
	switch {
	case !known:
		return nil, nil, fmt.Errorf("--sign-form %q is not cloudflare or ietf", f.form)
	case f.keys == nil && f.agent == "" && opts == nil:
		return nil, nil, nil
	case f.keys == nil || f.agent == "":
		return nil, nil, errors.New("signing needs both --sign-key FILE and --sign-agent URL")
	}
	keys, err := readKeys(f.keys)
	if err != nil {
		return nil, nil, fmt.Errorf("--sign-key: %w", err)
	}
	signer, err := botauth.New(keys[0], f.agent, opts...)
	if err != nil {
		return nil, nil, fmt.Errorf("--sign-agent: %w", err)
	}
	return signer.Sign, signer.Directory(keys[1:]...), nil
}

func readKeys(paths []string) (keys []ed25519.PrivateKey, err error) {
	for i, path := range paths {
		data, err := readFileHead(path, maxKeyFile)
		if err != nil {
			// The error would repeat the path, which may be a key that was given in place of its file.
			return nil, fmt.Errorf("cannot read key file number %d: %w", i+1, errors.Unwrap(err))
		}
		key, err := botauth.ParseKey(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func (a *app) keyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "key new|directory FILE",
		Short:   "Make a key for --sign-key, or print its public half",
		Example: "  collycrawl key new bot.pem\n  collycrawl key directory bot.pem",
		RunE: func(*cobra.Command, []string) error {
			return errors.New("want key new FILE or key directory FILE")
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "new FILE",
		Short: "Make a private key in a new file that only you can read",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := writeNewKey(args[0]); err != nil {
				return failure{err}
			}
			return nil
		},
	}, &cobra.Command{
		Use:   "directory FILE...",
		Short: "Print the public halves of the keys, as JSON",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			keys, err := readKeys(args)
			if err != nil {
				return err
			}
			if _, err := a.stdout.Write(botauth.KeySet(keys...)); err != nil {
				return failure{err}
			}
			return nil
		},
	})
	return cmd
}

func writeNewKey(path string) error {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is; name a new file", path)
	} else if err != nil {
		return err
	}
	if err := cmp.Or(pem.Encode(file, &pem.Block{Type: "PRIVATE KEY", Bytes: der}), file.Sync(), file.Close()); err != nil {
		_ = os.Remove(path) // half a key would stand in the way of the next try
		return err
	}
	return nil
}
