# @package hydra.sweeper.params
# Only the axes on the command line
{}
