"""SFT and GRPO with TRL and PEFT, and the statistics that say whether they helped."""
