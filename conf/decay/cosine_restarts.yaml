# Cosines: the first lasts `every`, each next one is t_mul as long and m_mul as high
name: cosine_restarts
