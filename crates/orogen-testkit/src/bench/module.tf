variable "name" {
  type = string
}

locals {
  title = upper(var.name)
}

resource "terraform_data" "disk" {
  input = local.title
}

resource "terraform_data" "server" {
  input = terraform_data.disk.id
}

output "title" {
  value = terraform_data.disk.input
}
