package config

import "fmt"

// CheckChannelModel says why a channel could not be given a model while the bot runs, if so.
func (c *Config) CheckChannelModel(name string) error {
	if err := c.checkModel(name); err != nil {
		return err
	}
	if name != "" && c.Policy.CapsCost() && c.Models.Settings.PriceOf(name) == nil {
		return fmt.Errorf("a cap on cost cannot count %s, which has no price: add it under model.prices in bot.yaml", name)
	}
	return nil
}
