y <-
c(1.5, -0.5, 2, 0.25)
group <-
c(2L, 1L, 2L, 3L)
X <-
structure(c(1, 1, 1, 1, 0.5, -1, 2, 0), dim = c(4L, 2L))
