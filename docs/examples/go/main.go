// This example submits a sweep of jobs and waits for them, then queries and cancels a held job.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/sluice-hpc/sluice/schemas/api"
	"github.com/sluice-hpc/sluice/tools/client"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	c, err := client.Connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := sweep(ctx, c); err != nil {
		return err
	}
	return holdAndCancel(ctx, c)
}

func sweep(ctx context.Context, c *client.Client) error {
	var jobs []api.JobRequest
	for i := range 3 {
		jobs = append(jobs, api.JobRequest{
			Script: "#!/bin/sh\nexit $1", Args: []string{fmt.Sprint(i)},
			Name: fmt.Sprint("sweep-", i), Time: "5", Chdir: os.TempDir(), Output: os.DevNull,
		})
	}
	var ids []uint64
	for batch, err := range c.SubmitAll(ctx, slices.Values(jobs), client.Pipeline{}) {
		if err != nil {
			return err
		}
		for _, result := range batch.Results {
			if result.Error != nil {
				return result.Error
			}
			ids = append(ids, result.JobID)
		}
	}
	for _, id := range ids {
		ended, err := c.Wait(ctx, id)
		if err != nil {
			return err
		}
		fmt.Println(ended[0].Spec.Name, ended[0].State, "exit", ended[0].Exit.Code)
	}
	return nil
}

func holdAndCancel(ctx context.Context, c *client.Client) error {
	results, err := c.Submit(ctx, api.JobRequest{Script: "#!/bin/sh\ntrue", Name: "held", Hold: true})
	if err != nil {
		return err
	}
	if results[0].Error != nil {
		return results[0].Error
	}
	filter := api.JobFilter{IDs: []api.Value{api.Value(fmt.Sprint(results[0].JobID))}}

	queue, err := c.Jobs(ctx, api.JobsRequest{Filter: filter})
	if err != nil {
		return err
	}
	for _, job := range queue.Jobs {
		fmt.Println(job.Spec.Name, job.State, job.Reason)
	}

	cancelled, err := c.Cancel(ctx, api.CancelRequest{Filter: filter})
	if err != nil {
		return err
	}
	fmt.Println("cancelled", cancelled.Changed)
	return nil
}
