# Three roots that need no cloud account, provider or network. In the directory above:
#
#   orogen init -all
#   orogen apply -all
#   orogen plan -all -var cidr=10.1.0.0/16

terraform {
  backend "local" {}
}

variable "cidr" {
  default = "10.0.0.0/16"
}

resource "terraform_data" "vpc" {
  triggers_replace = var.cidr
}

output "vpc_id" {
  value = terraform_data.vpc.id
}

output "domain" {
  value = "example.test"
}
