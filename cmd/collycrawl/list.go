package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/collycrawl/collycrawl/cmd/collycrawl/internal/crawler"
)

func (a *app) listCommand() *cobra.Command {
	var stateDir string
	cmd := &cobra.Command{
		Use:               "list --state DIR",
		Short:             "Write the current record of each page in a corpus, with no request",
		Example:           "  collycrawl list --state corpus.state > index.jsonl",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if stateDir == "" {
				return errors.New("list needs --state DIR")
			}
			if err := crawler.List(stateDir, interruptible(cmd.Context(), a.stdout)); err != nil {
				return failure{err}
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&stateDir, "state", "", "read the crawl that is kept in `DIR`")
	_ = cmd.MarkFlagDirname("state")
	return cmd
}
