# Half cosines from lr / 25 up to lr at peak_at, then down to lr / 250000
name: one_cycle
