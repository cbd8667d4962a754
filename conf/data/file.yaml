# Your own: data.path names a CSV, an .npz or a folder of IDX files
name: file
