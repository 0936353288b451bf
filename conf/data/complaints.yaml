# data=complaints: the low ratings among the generated reviews, compared by product.
where: label <= 2
by: [product]
keep: [product, text]
