tunefork_library(reports USES records PRIVATE pugixml::pugixml)
