variable "name" {}
resource "terraform_data" "record" { input = var.name }
output "name" { value = terraform_data.record.output }
