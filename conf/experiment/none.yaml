# @package _global_
# No ready study
{}
