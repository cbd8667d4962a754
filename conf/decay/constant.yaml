# lr throughout
name: constant
